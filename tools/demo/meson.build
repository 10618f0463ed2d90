ramjet_demo = executable(
  'ramjet-demo',
  'cast.c',
  'main.c',
  'round_trips.c',
  dependencies: libramjet,
)
