cmocka = dependency('cmocka')

subdir('support')
subdir('unit')
subdir('sim')
subdir('fuzz')
subdir('system')
subdir('interop')
subdir('vm')
