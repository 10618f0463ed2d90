core_sources += files(
  'cast.c',
  'destination.c',
  'endpoint.c',
  'feedback.c',
  'meter.c',
  'poll.c',
  'publication.c',
  'quiet.c',
  'schedule.c',
  'sender.c',
  'timers.c',
)
