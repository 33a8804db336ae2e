"""Looking into a trained team: revoking bridges, one episode as a page, and as a film."""
