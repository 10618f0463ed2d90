core_sources += files('mail.c')
