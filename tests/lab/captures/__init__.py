"""Work on capture files: nothing here touches a network."""
