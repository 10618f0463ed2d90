value_sources = files('traffic_class.c', 'value.c')
core_sources += value_sources
core_sources += files(
  'channel.c',
  'parameters.c',
  'publication.c',
  'subscription.c',
)
