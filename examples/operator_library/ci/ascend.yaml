# The example's operators are plain Python, so it lists devices that need not exist. On an Ascend
# host, drop this line and they are discovered.
devices: ["0", "1", "2", "3"]
