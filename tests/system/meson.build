
foreach name : ['runtime', 'directory', 'helpers', 'hugepages']
  test(
    name,
    executable(
      name + '_test',
      name + '_test.c',
      c_args: '-DTEST_MOCK_RESOLVER="@0@"'.format(mock_resolver.full_path()),
      dependencies: test_stream,
    ),
    depends: [ramjetd, mock_resolver],
    suite: name in ['runtime', 'helpers'] ? ['system', 'tsan'] : 'system',
    timeout: 300,
  )
endforeach

command_support = declare_dependency(
  link_with: static_library('command_support', 'command_support.c', dependencies: test_stream),
  dependencies: test_stream,
)
foreach name : ['command_faults', 'command_life', 'command_storm']
  test(
    name,
    executable(
      name,
      name + '.c',
      c_args: '-DTEST_EXAMPLES="@0@"'.format(meson.project_build_root() / 'examples'),
      dependencies: command_support,
    ),
    depends: [ramjetd, examples],
    suite: 'system',
    timeout: 300,
  )
endforeach

crowd = declare_dependency(
  link_with: static_library('crowd', 'crowd.c', dependencies: command_support),
  dependencies: command_support,
)
alone = ['kill', 'resume', 'shortage']
foreach name : ['flood', 'kill', 'resume', 'scribble', 'shortage', 'soak']
  test(
    name,
    executable(name + '_test', name + '_test.c', dependencies: crowd),
    depends: ramjetd,
    # Their ports need free huge pages, which another test's driver could take.
    is_parallel: name not in alone,
    # Last, since meson starts no other test while one waits to be alone.
    priority: name in alone ? -1 : 0,
    suite: name == 'soak' ? ['system', 'tsan'] : 'system',
    timeout: 300,
  )
endforeach

embedding_test = executable(
  'embedding_test',
  'embedding_test.c',
  link_with: libramjet_driver_shared,
  dependencies: [test_stream, test_eal],
)
test('embedding', embedding_test, suite: 'system', timeout: 300)
test('embedding_own_eal', embedding_test, args: '--own-eal', suite: 'system', timeout: 300)

test(
  'allocation',
  executable(
    'allocation_test',
    'allocation_test.c',
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=aligned_alloc,--wrap=free',
    dependencies: [test_stream, runtime],
  ),
  suite: 'system',
  timeout: 300,
)

# Neither valgrind nor a program that CMake links to the static library can run with a sanitizer.
unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-k', 'not instructions and not cmake']

cli_tests = ['cli_capture', 'cli_doctor', 'cli_install', 'cli_programs', 'cli_telemetry', 'cli_tools', 'qualify', 'reload']
foreach name : cli_tests
  test(
    name,
    find_program('/usr/bin/python3', 'python3'),
    args: ['-B', '-m', 'pytest', '-q', '-rfEs', '-p', 'no:cacheprovider', files(name + '_test.py')]
    + unsanitized,
    env: {
      'BUILD': meson.project_build_root(),
      'CLI': ramjet_cli.full_path(),
      'CLI_DRIVER': ramjetd.full_path(),
    },
    depends: [ramjet_cli, ramjet_perf, ramjetd],
    suite: name == 'qualify' ? ['system', 'measuring'] : 'system',
    timeout: 600,
  )
endforeach

test(
  'perf',
  find_program('/usr/bin/python3', 'python3'),
  args: ['-B', '-m', 'pytest', '-q', '-rfEs', '-p', 'no:cacheprovider', files('perf_test.py')],
  env: {'PERF': ramjet_perf.full_path(), 'DAEMON': ramjetd.full_path()},
  depends: [ramjet_perf, ramjetd],
  suite: ['system', 'measuring'],
  priority: 1, # so that it is over when qualify starts, since both spin
  timeout: 600,
)

test(
  'demo',
  find_program('/usr/bin/python3', 'python3'),
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', files('demo_test.py')],
  env: {'BUILD': meson.project_build_root()},
  depends: [ramjetd, ramjet_demo],
  suite: 'system',
  timeout: 300,
)

test(
  'client_features',
  find_program('/usr/bin/python3', 'python3'),
  args: ['-B', '-m', 'pytest', '-q', '-p', 'no:cacheprovider', files('client_test.py')]
  + unsanitized,
  env: {
    'BUILD': meson.project_build_root(),
    'CLI': ramjet_cli.full_path(),
    'CLI_DRIVER': ramjetd.full_path(),
  },
  depends: [ramjet_cli, ramjetd, client_features, library_cost],
  suite: ['system', 'tsan'],
  timeout: 300,
)
