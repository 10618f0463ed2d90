test_eal = declare_dependency(
  link_with: static_library('test_eal', 'eal.c', include_directories: root_include, dependencies: dpdk),
  dependencies: dpdk,
)

test_scratch = declare_dependency(
  link_with: static_library('test_scratch', 'scratch.c', dependencies: [shm, cmocka]),
  dependencies: [shm, cmocka],
)

# For tests that run ramjetd: give test() `depends: ramjetd` as well.
test_daemon = declare_dependency(
  link_with: static_library(
    'test_daemon',
    'daemon.c',
    'huge_pages.c',
    c_args: '-DTEST_RAMJETD="@0@"'.format(ramjetd.full_path()),
    dependencies: test_scratch,
  ),
  dependencies: test_scratch,
)

mock_resolver = shared_module(
  'mock_resolver',
  'mock_resolver.c',
  dependencies: dependency('dl'),
  override_options: 'b_sanitize=none',
)

test_stream = declare_dependency(
  link_with: static_library('test_stream', 'stream.c', dependencies: [test_daemon, libramjet]),
  dependencies: [test_daemon, libramjet],
)
