repo:
  namespace: dsml
  api: v2.0
