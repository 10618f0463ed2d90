examples = []
foreach name : ['mdc', 'mds', 'publish', 'reconnect', 'rejection', 'subscribe']
  examples += executable(name, name + '.c', dependencies: libramjet)
endforeach
