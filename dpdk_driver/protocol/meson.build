subdir('channel')
core_sources += files('loss_filter.c')
core_sources += files(
  'batch.c',
  'congestion.c',
  'flow_control.c',
  'gaps.c',
  'repairs.c',
  'traffic_rules.c',
  'wire.c',
)
