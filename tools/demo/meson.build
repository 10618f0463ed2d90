ramjet_demo = executable(
  'ramjet-demo',
  'cast.c',
  'main.c',
  'round_trips.c',
  include_directories: root_include,
  dependencies: ramjet,
)
