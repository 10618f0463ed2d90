test(
  'shm',
  executable(
    'test_shm',
    files(
      'main.c',
      'test_broadcast.c',
      'test_capture.c',
      'test_counters.c',
      'test_files.c',
      'test_layouts.c',
      'test_log.c',
      'test_measures.c',
      'test_reports.c',
      'test_ring.c',
    ),
    dependencies: [shm, cmocka],
  ),
  suite: 'unit',
)
test(
  'shm_threads',
  executable('test_threads', 'test_threads.c', dependencies: [shm, cmocka]),
  suite: ['unit', 'tsan'],
  timeout: 240,
)
