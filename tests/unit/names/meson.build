test('names', executable('test_names', 'test_names.c', dependencies: [core, cmocka]), suite: 'unit')
