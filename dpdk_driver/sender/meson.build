core_sources += files(
  'cast.c',
  'destination.c',
  'endpoint.c',
  'feedback.c',
  'meter.c',
  'publication.c',
  'schedule.c',
  'sender.c',
)
