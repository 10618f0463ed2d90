value_sources = files('value.c')
core_sources += value_sources
core_sources += files(
  'channel.c',
  'parameters.c',
  'publication.c',
  'subscription.c',
)
