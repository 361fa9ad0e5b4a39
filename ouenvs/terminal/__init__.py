"""What the commands of both packages share: errors, options, progress, tables and files of results."""
