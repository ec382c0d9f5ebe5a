covey_add_subfolders()
