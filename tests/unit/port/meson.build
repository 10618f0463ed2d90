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
