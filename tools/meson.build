subdir('perf')
subdir('cli')
