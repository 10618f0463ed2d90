test(
  'port',
  executable(
    'test_port',
    'fixture.c',
    'main.c',
    'test_device.c',
    'test_eal.c',
    'test_kernel.c',
    'test_plain.c',
    dependencies: [core, cmocka],
  ),
  suite: 'unit',
  timeout: 180,
)

test(
  'eal_arguments',
  executable('test_eal_arguments', 'test_eal_arguments.c', dependencies: [core, cmocka]),
  suite: 'unit',
)
