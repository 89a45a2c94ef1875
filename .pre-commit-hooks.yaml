- id: skilld-leaks
  name: skilld leak check
  description: Finds host details and secrets in skills that go to other machines.
  entry: skilld check leaks
  language: python
  types: [text]
  require_serial: true
