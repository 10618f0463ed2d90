mock_driver = declare_dependency(
  link_with: static_library(
    'mock_driver',
    files('mock_driver.c', 'mock_platform.c'),
    dependencies: client_internal,
  ),
  dependencies: [client_internal, cmocka],
)
test(
  'client',
  executable(
    'client_test',
    files(
      'block_test.c',
      'command_test.c',
      'connection_test.c',
      'destination_test.c',
      'fixture.c',
      'linux_test.c',
      'stream_test.c',
      'waiting_test.c',
    ),
    dependencies: mock_driver,
  ),
  suite: 'unit',
  timeout: 120,
)
test(
  'client_threads',
  executable('client_threads_test', 'threads_test.c', dependencies: mock_driver),
  suite: ['unit', 'tsan'],
  timeout: 240,
)
