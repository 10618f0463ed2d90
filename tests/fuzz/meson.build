fuzzing = declare_dependency(
  link_with: static_library('fuzzing', 'fuzz.c', 'live.c', dependencies: simulator),
  link_args: '-fsanitize=fuzzer',
  dependencies: simulator,
)

# Each with its other sources, and the number of inputs that the suite gives it.
foreach name, target : {
  'packets': [['mutator.c', 'packet_seeds.c'], 300],
  'commands': [['mutator.c'], 300],
  'events': [['mutator.c'], 300],
  'uris': [[], 100000],
  'properties': [[], 800],
}
  test(
    name,
    find_program('run'),
    args: [
      executable('fuzz_' + name, name + '.c', target[0], dependencies: fuzzing),
      '-seed=1',
      '-reload=0',
      '-runs=@0@'.format(target[1]),
    ],
    suite: 'fuzz',
    timeout: 300,
  )
endforeach
