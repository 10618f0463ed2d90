foreach name : ['batch', 'control', 'recovery']
  test(
    'protocol_' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [core, cmocka]),
    suite: 'unit',
  )
endforeach
