"""The kinds of chart, in Altair. Each draws the rows it is given, and knows of no section."""
