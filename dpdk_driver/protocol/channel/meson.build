channel_sources = files(
  'channel.c',
  'parameters.c',
  'publication.c',
  'subscription.c',
  'value.c',
)
core_sources += channel_sources
