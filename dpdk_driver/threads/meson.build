runtime_sources += files(
  'agents.c',
  'clock.c',
  'duty.c',
  'idle.c',
  'logger.c',
  'placement.c',
)
