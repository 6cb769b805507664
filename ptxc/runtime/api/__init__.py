"""The libraries' facts and policies, and the C that is generated from them (docs/stub.md)."""
