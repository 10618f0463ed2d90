core_sources += files(
  'guard.c',
  'packet_pool.c',
  'system.c',
  'thread.c',
)
