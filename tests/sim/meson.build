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
    'test_commands.c',
    'test_destinations.c',
    'test_flow.c',
    'test_life_cycles.c',
    'test_limits.c',
    'test_recovery.c',
    'test_responses.c',
    'test_ring.c',
    'test_streams.c',
    dependencies: [simulator, cmocka],
  ),
  suite: 'sim',
  timeout: 300,
)

test(
  'random',
  executable(
    'test_random',
    'random/faults.c',
    'random/main.c',
    'random/run.c',
    'random/topology.c',
    'random/workload.c',
    dependencies: simulator,
  ),
  args: ['1', get_option('b_sanitize') == 'none' ? '2500' : '300'],
  suite: 'sim',
  timeout: 600,
)
