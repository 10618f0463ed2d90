core_sources += files('receivers.c', 'state.c', 'state_file.c')
