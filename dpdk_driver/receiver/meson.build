core_sources += files(
  'connection.c',
  'endpoint.c',
  'image.c',
  'insert.c',
  'leg.c',
  'receiver.c',
  'session.c',
  'transport.c',
)
