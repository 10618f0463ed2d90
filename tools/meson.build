subdir('perf')
subdir('cli')
subdir('demo')
