core_sources += files('core.c', 'socket_jobs.c')
core_sources += files('../base/wakeup.c')
