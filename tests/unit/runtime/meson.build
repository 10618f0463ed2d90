test(
  'runtime',
  executable('runtime_unit_test', 'runtime_test.c', dependencies: [runtime, test_scratch]),
  suite: 'unit',
)
