# Each with its sources, and the number of inputs that the suite gives it.
fuzz_targets = {
  'packets': [['packets.c', 'packet_seeds.c', 'live.c', 'mutator.c'], 300],
  'commands': [['commands.c', 'live.c', 'mutator.c'], 300],
  'events': [['events.c', 'live.c', 'mutator.c'], 300],
  'state': [['state.c', 'live.c', 'mutator.c'], 300],
  'uris': [['uris.c'], 100000],
  'properties': [['properties.c'], 800],
}

foreach name, target : fuzz_targets
  # Any build knows how to compile them, so that clang-tidy can check them.
  program = executable(
    'fuzz_' + name,
    'fuzz.c',
    target[0],
    link_args: '-fsanitize=fuzzer',
    dependencies: simulator,
    build_by_default: get_option('fuzz'),
  )
  if get_option('fuzz')
    test(
      name,
      find_program('run'),
      args: [program, '-seed=1', '-reload=0', '-runs=@0@'.format(target[1])],
      suite: 'fuzz',
      timeout: 300,
    )
  endif
endforeach
