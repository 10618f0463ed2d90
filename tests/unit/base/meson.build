test(
  'base',
  executable('test_base', 'test_base.c', dependencies: [core, test_eal, cmocka]),
  suite: 'unit',
)
