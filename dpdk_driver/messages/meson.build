core_sources += files('queues.c')
