simulator = declare_dependency(
  link_with: static_library(
    'simulator',
    'adapter.c',
    'app.c',
    'audit.c',
    'credit.c',
    'files.c',
    'host.c',
    'ledger.c',
    'network.c',
    'node.c',
    'packet.c',
    'peer.c',
    'platform.c',
    'reader.c',
    'stock.c',
    'world.c',
    'writer.c',
    dependencies: [core, client_internal, test_eal],
  ),
  dependencies: [core, client_internal, test_eal],
)

test(
  'scenarios',
  executable(
    'test_scenarios',
    'scenario.c',
    'test_advice.c',
    'test_bursts.c',
    'test_classes.c',
    'test_commands.c',
    'test_destinations.c',
    'test_flow.c',
    'test_life_cycles.c',
    'test_limits.c',
    'test_liveness.c',
    'test_measures.c',
    'test_quiet.c',
    'test_reconnection.c',
    'test_recovery.c',
    'test_reopening.c',
    'test_responses.c',
    'test_resume.c',
    'test_ring.c',
    'test_scale.c',
    'test_streams.c',
    c_args: '-DTEST_STATE_OF_VERSION_1="@0@"'.format(meson.current_source_dir() / 'resume-1.dat'),
    dependencies: [simulator, cmocka],
  ),
  suite: 'sim',
  timeout: 300,
)

test_random = executable(
  'test_random',
  'random/faults.c',
  'random/gateway.c',
  'random/main.c',
  'random/run.c',
  'random/topology.c',
  'random/workload.c',
  dependencies: simulator,
)
is_plain = get_option('b_sanitize') == 'none'
test('random', test_random, args: ['1', is_plain ? '1500' : '200'], suite: 'sim', timeout: 600)
test('outages', test_random, args: ['1000000000', is_plain ? '2000' : '200'], suite: 'sim', timeout: 600)
