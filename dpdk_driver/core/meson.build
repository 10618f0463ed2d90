core_sources += files('core.c', 'socket_jobs.c')
