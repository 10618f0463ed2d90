core_sources += files(
  'connection.c',
  'endpoint.c',
  'image.c',
  'insert.c',
  'receiver.c',
  'session.c',
  'transport.c',
)
