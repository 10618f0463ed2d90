jansson = dependency('jansson', include_type: 'system')

# The part that needs neither a driver nor DPDK, which the unit tests link.
perf_core = declare_dependency(
  link_with: static_library(
    'rj_perf_core',
    files(
      'clock.c',
      'histogram.c',
      'message.c',
      'options.c',
      'output/plot.c',
      'output/report.c',
      'output/result.c',
      'output/summary.c',
      'output/text.c',
      'scenarios.c',
      'settle.c',
      'site.c',
    ),
    dependencies: [shm, jansson, maths],
  ),
  dependencies: [shm, jansson, maths],
)

# Java runs it from source, with the user's own jar.
configure_file(
  input: 'bursts/Bursts.java',
  output: 'Bursts.java',
  copy: true,
  install_dir: get_option('datadir') / 'ramjet',
)

ramjet_perf = executable(
  'ramjet-perf',
  files(
    'backend/floor.c',
    'backend/ramjet.c',
    'backend/stock.c',
    'batch.c',
    'bursts/bursts.c',
    'bursts/client.c',
    'collect.c',
    'compare.c',
    'driver_view.c',
    'main.c',
    'measure/arrivals.c',
    'measure/cache_trip.c',
    'measure/classes.c',
    'measure/commands.c',
    'measure/end.c',
    'measure/far.c',
    'measure/mock_resolver.c',
    'measure/near.c',
    'measure/round_trip.c',
    'measure/streams.c',
    'measure/throughput.c',
    'prompt.c',
    'prompt_grammar.c',
    'qualify/checks.c',
    'qualify/port.c',
    'qualify/probes.c',
    'qualify/qualify.c',
    'restarts.c',
    'rig/children.c',
    'rig/crossed.c',
    'rig/host.c',
    'rig/session.c',
    'rig/signals.c',
    'rig/wire.c',
    'rig/workspace.c',
  ),
  dependencies: [perf_core, client_internal, runtime, dependency('dl')],
  install: true,
)

if get_option('tests')
  subdir('library')
endif
