subdir('channel')
core_sources += files('loss_filter.c')
