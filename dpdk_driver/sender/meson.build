core_sources += files(
  'cast.c',
  'destination.c',
  'endpoint.c',
  'feedback.c',
  'meter.c',
  'publication.c',
  'quiet.c',
  'schedule.c',
  'sender.c',
)
