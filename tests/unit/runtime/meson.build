test(
  'runtime',
  executable('runtime_unit_test', 'runtime_test.c', dependencies: [runtime, test_scratch]),
  suite: 'unit',
)
test(
  'capture_filter',
  executable(
    'capture_filter_test',
    'capture_filter_test.c',
    dependencies: [runtime, test_eal, cmocka, pcap],
  ),
  suite: 'unit',
)
