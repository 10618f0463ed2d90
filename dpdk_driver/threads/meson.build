runtime_sources += files(
  'agents.c',
  'clock.c',
  'duty.c',
  'helper.c',
  'idle.c',
  'logger.c',
  'placement.c',
)
