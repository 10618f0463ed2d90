cmocka = dependency('cmocka')

subdir('support')
subdir('unit')
subdir('sim')
if get_option('fuzz')
  subdir('fuzz')
endif
subdir('system')
subdir('interop')
