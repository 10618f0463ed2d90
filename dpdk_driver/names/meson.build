core_sources += files(
  'announcement.c',
  'gossip.c',
  'name_counter.c',
  'names.c',
)
