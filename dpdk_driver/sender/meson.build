core_sources += files(
  'endpoint.c',
  'feedback.c',
  'publication.c',
  'sender.c',
)
