{
  "version": 1,
  "theme": "light",
  "best": {
    "--size 4x4 --start small": 1234
  }
}