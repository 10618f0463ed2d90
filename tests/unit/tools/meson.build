test('perf', executable('test_perf', 'test_perf.c', dependencies: [perf_core, cmocka]), suite: 'unit')
