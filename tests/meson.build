cmocka = dependency('cmocka')

subdir('support')
subdir('unit')
subdir('sim')
subdir('system')
subdir('interop')
